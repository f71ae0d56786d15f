# docker build -t ferrosight .
# docker build -t ferrosight:cuda --target cuda .

FROM python:3.14-slim-bookworm AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY service /src/service
COPY models /src/models
COPY export /src/export
RUN python3.14 -m venv /opt/ferrosight
RUN /opt/ferrosight/bin/pip install --no-cache-dir --constraint constraints.txt .

# The CUDA libraries come as wheels, so the host needs only the driver and NVIDIA's container toolkit.
FROM build AS build-cuda
RUN /opt/ferrosight/bin/pip install --no-cache-dir --constraint constraints.txt ".[cuda]"

FROM python:3.14-slim-bookworm AS runtime
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libaravis-0.8-0 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/ferrosight ferrosight
COPY deploy/docker/healthcheck.py /opt/healthcheck.py
ENV PATH=/opt/ferrosight/bin:$PATH NUMBA_CACHE_DIR=/var/lib/ferrosight/cache
USER 10001:10001
WORKDIR /var/lib/ferrosight
VOLUME /var/lib/ferrosight
EXPOSE 8000 5020 4840
HEALTHCHECK --interval=15s --timeout=5s --start-period=180s CMD ["python3", "/opt/healthcheck.py", "/etc/ferrosight/plant.toml"]
ENTRYPOINT ["ferrosight"]
CMD ["serve", "/etc/ferrosight/plant.toml"]

FROM runtime AS cuda
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=build-cuda /opt/ferrosight /opt/ferrosight

FROM runtime AS cpu
COPY --from=build /opt/ferrosight /opt/ferrosight
