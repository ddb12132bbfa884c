# One image for the Ray nodes and the MLflow server, so that their versions always agree.
# Build it from the repository's root: docker build -f cluster/Dockerfile .

# PyPI's torch brings its own CUDA. Not the slim image: torch's Triton kernels need a C compiler.
FROM python:3.11-bookworm

ENV PIP_NO_CACHE_DIR=1
ENV PYTHONUNBUFFERED=1
# Where GKE mounts the GPU driver.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64

# The dependencies take gigabytes, so they have a layer that a change of code leaves alone.
WORKDIR /src
COPY pyproject.toml constraints.txt ./
RUN python -c "import tomllib; \
    project = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
    print(*project['dependencies'], 'mlflow[auth]', 'psycopg[binary]', sep='\n')" > requirements.txt
RUN pip install --constraint constraints.txt --requirement requirements.txt

COPY README.md ./
COPY orchestrator orchestrator
COPY search_spaces search_spaces
COPY trainables trainables
RUN pip install --no-deps .

RUN useradd --create-home --uid 1000 cyclesweep
USER 1000
WORKDIR /home/cyclesweep
# Without this file a Ray head probes cloud metadata addresses, even with usage statistics off.
RUN echo '{}' > ray_bootstrap_config.yaml
