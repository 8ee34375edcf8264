# docker build -t gpu_cd . && docker run --gpus all -v "$PWD/results:/data/results" gpu_cd
ARG BASE=nvidia/cuda:12.8.1-base-ubuntu24.04
FROM ${BASE}
ARG EXTRA=cuda12

RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 python3-venv \
    && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml README.md /src/
COPY conf /src/conf
COPY gpu_cd /src/gpu_cd
RUN python3 -m venv /opt/gpu_cd && /opt/gpu_cd/bin/pip install --no-cache-dir "/src[${EXTRA}]"

ENV PATH=/opt/gpu_cd/bin:$PATH
WORKDIR /data
ENTRYPOINT ["gpu-cd"]
CMD ["run", "experiment=quickstart"]
