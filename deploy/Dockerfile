# One image for all the services, on x86-64 or arm64. Redis and Caddy are the programs from their official images.
ARG PYTHON_IMAGE=python:3.14.8-slim-trixie
FROM redis:8.8.0-trixie AS redis
FROM caddy:2.11.2-alpine AS caddy

FROM ${PYTHON_IMAGE} AS build
ENV PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore
# openTSNE has no wheel for arm64, and is compiled there. Without this variable it may tune itself to the builder's CPU.
ENV AZURE_BUILD=1
RUN apt-get update && apt-get install --yes --no-install-recommends g++
WORKDIR /source
COPY deploy/build-requirements.txt deploy/requirements.txt ./
RUN pip install --no-deps --requirement build-requirements.txt \
    && pip wheel --no-deps --no-build-isolation --wheel-dir /wheels --requirement requirements.txt \
    && python -m venv --without-pip /opt/adapsne \
    && pip --python /opt/adapsne install --no-deps /wheels/*.whl
COPY . .
RUN pip wheel --no-deps --no-build-isolation --wheel-dir /product . \
    && pip --python /opt/adapsne install --no-deps /product/*.whl \
    && pip --python /opt/adapsne check
# `install` drops Caddy's file capability, with which it would not start in a container that has no capabilities.
RUN --mount=from=redis,target=/redis --mount=from=caddy,target=/caddy \
    install /redis/usr/local/bin/redis-server /redis/usr/local/bin/redis-cli /caddy/usr/bin/caddy /opt/adapsne/bin/ \
    && install -D --mode=644 --target-directory=/opt/deploy deploy/Caddyfile deploy/archive.sh deploy/health.py

FROM ${PYTHON_IMAGE}
# A new volume takes its owner and mode from the folder on which it is mounted.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 libstdc++6 \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 adapsne \
    && useradd --uid 10001 --gid 10001 --home-dir /tmp --no-create-home --shell /usr/sbin/nologin adapsne \
    && install -d --owner=10001 --group=10001 --mode=700 /var/lib/adapsne/data /var/lib/adapsne/tls /var/cache/adapsne
COPY --from=build /opt /opt
ENV PATH=/opt/adapsne/bin:$PATH PYTHONUNBUFFERED=1
USER 10001:10001
# A missing library fails the build, and not the box.
RUN redis-server --version && redis-cli --version && caddy version && adapsne --version && python -c "import openTSNE"
CMD ["adapsne", "serve", "--host=0.0.0.0", "--data-dir=/var/lib/adapsne/data"]
