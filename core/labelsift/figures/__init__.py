"""Results in, Plotly figures and HTML out."""
