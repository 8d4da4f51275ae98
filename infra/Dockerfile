# Build from the repository's root: docker build -f infra/Dockerfile .

FROM mambaorg/micromamba:2 AS s3
RUN micromamba install -y -n base -c conda-forge minio-server minio-client && micromamba clean -y --all
USER root
RUN install -d -o "$MAMBA_USER" /data
USER $MAMBA_USER
COPY infra/s3-policy.json infra/s3-setup.sh /setup/
ENV PATH=/opt/conda/bin:$PATH
ENTRYPOINT []

FROM python:3.11-slim AS pinxit
# Triton compiles a launcher for its GPU kernels when they first run.
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev && rm -rf /var/lib/apt/lists/*
RUN pip install --no-cache-dir "uv>=0.14,<1"
ENV UV_PROJECT_ENVIRONMENT=/opt/pinxit UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 PATH=/opt/pinxit/bin:$PATH
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --no-install-project
COPY . .
RUN uv sync --locked --no-dev --no-editable
RUN useradd --create-home pinxit && install -d -o pinxit /home/pinxit/.cache
USER pinxit
WORKDIR /home/pinxit
# As in pinxit/memory.py, for Dask's workers.
ENV MALLOC_MMAP_MAX_=0 MALLOC_ARENA_MAX=1 MALLOC_TRIM_THRESHOLD_=1073741824
CMD ["pinxit", "--help"]
