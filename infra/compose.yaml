# pinxit on one Docker host. `make infra/.env` makes the passwords; docs/cluster.md tells the rest.
name: pinxit

x-image: &image
  build: { context: .., dockerfile: infra/Dockerfile, target: pinxit }
  init: true
  restart: unless-stopped

x-quiet: &quiet
  DO_NOT_TRACK: "1"
  HF_HUB_DISABLE_TELEMETRY: "1"
  PREFECT_SERVER_ANALYTICS_ENABLED: "false"
  PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"

x-store: &store
  AWS_ENDPOINT_URL: http://s3:9000
  AWS_ACCESS_KEY_ID: pinxit
  AWS_SECRET_ACCESS_KEY: ${S3_PINXIT_PASSWORD:?run make infra/.env}
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

x-settings: &settings
  <<: [*quiet, *store]
  PREFECT_API_URL: http://prefect:4200/api
  PREFECT_API_AUTH_STRING: admin:${UI_PASSWORD:?run make infra/.env}
  PINXIT_REPORTS_URL: /reports
  PINXIT_RESULTS: s3://results
  PINXIT_DASK: tcp://dask-scheduler:8786
  PINXIT_DASK_GPU: ${PINXIT_DASK_GPU:-none}

x-s3-image: &s3-image
  build: { context: .., dockerfile: infra/Dockerfile, target: s3 }

x-s3-admin: &s3-admin
  MC_HOST_s3: http://admin:${S3_ADMIN_PASSWORD:?run make infra/.env}@s3:9000

# Docker restarts a worker, so Dask's nanny is not needed. With a memory limit Dask would pause a worker
# that holds tiles and models, and never resume it.
x-dask-worker: &dask-worker
  <<: *image
  entrypoint: dask worker tcp://dask-scheduler:8786 --no-nanny --memory-limit 0 --no-dashboard --dashboard-address 127.0.0.1:0
  environment:
    <<: *settings
    PREFECT_LOGGING_LEVEL: WARNING # or each step adds a line to its run's log
  volumes: [weights:/home/pinxit/.cache]
  depends_on: [dask-scheduler]

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make infra/.env}
    volumes: [postgres:/var/lib/postgresql]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432"]
      interval: 5s
      start_period: 60s

  prefect:
    <<: *image
    command: uvicorn --factory pinxit.deployments.app:create_app --host 0.0.0.0 --port 4200 --no-access-log
    environment:
      <<: [*quiet, *store] # it serves the reports
      PREFECT_SERVER_API_AUTH_STRING: admin:${UI_PASSWORD:?run make infra/.env}
      PREFECT_API_AUTH_STRING: admin:${UI_PASSWORD:?run make infra/.env} # its automations call its API
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD:?run make infra/.env}@postgres:5432/prefect
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/pinxit/ui
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
    ports: ["127.0.0.1:4200:4200"]
    networks: [default, database]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 5s
      start_period: 180s

  s3:
    <<: *s3-image
    restart: unless-stopped
    command: minio server /data --address 0.0.0.0:9000
    environment:
      MINIO_ROOT_USER: admin
      MINIO_ROOT_PASSWORD: ${S3_ADMIN_PASSWORD:?run make infra/.env}
      MINIO_UPDATE: "off"
      MINIO_BROWSER: "off"
      <<: *s3-admin
    volumes: [s3:/data]
    healthcheck:
      test: [CMD, mc, ready, s3]
      interval: 5s
      start_period: 60s

  s3-setup:
    <<: *s3-image
    command: sh /setup/s3-setup.sh
    environment:
      <<: *s3-admin
      S3_PINXIT_PASSWORD: ${S3_PINXIT_PASSWORD:?run make infra/.env}
    depends_on:
      s3: { condition: service_healthy }

  # Takes collections and the other arguments of `pinxit deploy`, with `docker compose run`.
  deploy:
    <<: *image
    restart: "no"
    entrypoint: pinxit deploy --pool pinxit
    environment:
      <<: *settings
      PINXIT_WEBHOOK: ${PINXIT_WEBHOOK:-}
    depends_on:
      prefect: { condition: service_healthy }
      s3-setup: { condition: service_completed_successfully }

  worker:
    <<: *image
    command: prefect worker start --type process --pool pinxit
    environment: *settings
    volumes: [weights:/home/pinxit/.cache]
    depends_on:
      deploy: { condition: service_completed_successfully }
      dask-worker: { condition: service_started }

  dask-scheduler:
    <<: *image
    command: dask scheduler --host 0.0.0.0 --port 8786 --no-dashboard --dashboard-address 127.0.0.1:0
    environment: *quiet

  dask-worker:
    <<: *dask-worker
    command: --nthreads 4

  dask-gpu-worker:
    <<: *dask-worker
    profiles: [gpu]
    command: --nthreads 8 --resources GPU=8
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  # Carries photographs in and results out, since the store has no port.
  mc:
    <<: *s3-image
    profiles: [tools]
    entrypoint: mc --config-dir /tmp/mc
    environment: *s3-admin
    depends_on:
      s3-setup: { condition: service_completed_successfully }

networks:
  database: { internal: true }

volumes:
  postgres:
  s3:
  weights:
