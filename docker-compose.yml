# POSTGRES_PASSWORD=... docker compose up --build      add --profile gpu, before "up", for a CUDA worker
x-evalsite: &evalsite
  build: .
  restart: unless-stopped
  environment:
    DATABASE_URL: postgres://evalsite:${POSTGRES_PASSWORD:?choose a password of letters and digits}@postgres/evalsite
    CELERY_BROKER_URL: redis://redis:6379/0
    EVALSITE_URL: ${EVALSITE_URL:-http://127.0.0.1:8000}
  volumes:
    - home:/data
    - models:/models
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  web:
    <<: *evalsite
    command: ["evalsite", "serve", "--host", "0.0.0.0", "--port", "8000"]
    ports:
      - "127.0.0.1:8000:8000"

  worker:
    <<: *evalsite
    command: ["evalsite", "worker"]

  gpu-worker:
    <<: *evalsite
    command: ["evalsite", "worker"]
    profiles: ["gpu"]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: ["gpu"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: evalsite
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password of letters and digits}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "evalsite"]
      interval: 3s
      retries: 20

  redis:
    image: redis:7.2
    restart: unless-stopped
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 3s
      retries: 20

volumes:
  home:
  models:
  postgres:
