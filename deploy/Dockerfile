# From the top of the repository: docker build -f deploy/Dockerfile -t rngwatch .
FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/rngwatch UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1
WORKDIR /src
# The dependencies first, so that a change to the code reuses their layer.
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --extra nats --extra apprise --no-install-project
COPY README.md ./
COPY monitor monitor
RUN uv sync --locked --no-dev --extra nats --extra apprise --no-editable

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin rngwatch \
    && install -d -o rngwatch -g rngwatch -m 700 /var/lib/rngwatch /var/cache/rngwatch
COPY --from=build /opt/rngwatch /opt/rngwatch
# Kernels are compiled for the CPU that runs them, so at the first start and not here.
ENV PATH=/opt/rngwatch/bin:$PATH NUMBA_CACHE_DIR=/var/cache/rngwatch
USER 10001:10001
EXPOSE 19790
ENTRYPOINT ["rngwatch"]
CMD ["run", "--config", "/etc/rngwatch/rngwatch.yaml", "--listen", "0.0.0.0:19790", "--state", "/var/lib/rngwatch"]
