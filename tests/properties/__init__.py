"""A function for each method, under its name, that checks what sets it apart."""
