# `docker compose up --build` starts the service, and its log has the link that creates the admin.
services:
  spirv-review:
    build: .
    restart: unless-stopped
    stop_grace_period: 35s
    ports:
      - "127.0.0.1:8080:8080"
    environment:
      DATABASE_URL: postgres://spirv_review@localhost/spirv_review?host=/var/run/postgresql
      SPIRV_REVIEW_PUBLIC_URL: ${SPIRV_REVIEW_PUBLIC_URL:-http://localhost:8080}
      SPIRV_REVIEW_ADMIN_TOKEN: ${SPIRV_REVIEW_ADMIN_TOKEN:-}
      SPIRV_REVIEW_SECRET_KEY: ${SPIRV_REVIEW_SECRET_KEY:-}
    volumes:
      - key:/var/lib/spirv-review
      - socket:/var/run/postgresql
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck:
      test: ["CMD", "curl", "-fsS", "http://127.0.0.1:8080/healthz"]
      interval: 10s
      start_period: 30s

  # Postgres has no network. Only the service can reach its socket, so there is no password to choose or leak.
  postgres:
    image: postgres:17
    restart: unless-stopped
    network_mode: none
    environment:
      POSTGRES_USER: spirv_review
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes:
      - database:/var/lib/postgresql/data
      - socket:/var/run/postgresql
    healthcheck:
      # Over loopback, because the image's first start has a temporary server on the socket.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "spirv_review"]
      interval: 2s
      retries: 30

volumes:
  database:
  key:
  socket:
