FROM python:3.11-slim
WORKDIR /app
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY evalsite evalsite
COPY generation generation
COPY surveys surveys
COPY templates templates
RUN pip install --no-cache-dir --constraint constraints.txt .
RUN useradd --create-home evalsite && install -d -o evalsite /data /models
USER evalsite
WORKDIR /data
ENV EVALSITE_HOME=/data HF_HOME=/models EVALSITE_LOGS=json
CMD ["evalsite", "serve", "--host", "0.0.0.0"]
