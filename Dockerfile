# A hosted copy. docs/hosting.md has the steps.
FROM python:3.14-slim

RUN useradd --create-home --uid 1000 labelsift && pip install --no-cache-dir uv
WORKDIR /app
COPY . .
# pyproject.toml makes uv take the CPU build of PyTorch.
RUN uv pip install --system --no-cache -r requirements.txt

USER labelsift
ENV LABELSIFT_HOME=/home/labelsift/reviews
RUN mkdir "$LABELSIFT_HOME"
EXPOSE 8501
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8501/_stcore/health')"]
CMD ["streamlit", "run", "app.py", "--server.address=0.0.0.0", "--server.port=8501", "--server.headless=true"]
