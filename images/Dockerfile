# `make image` builds this, over the binaries that it leaves in dist/image.
# BASE is Alpine, or any image that already has git, tini and CA certificates (and tofu, for that variant).
ARG BASE=alpine:3.24

FROM ${BASE} AS base
# tini reaps the children of a worker that was killed. ssh refuses to run for a user with no name.
# bash is for argo-cd-helmfile's init scripts and env files.
RUN if command -v apk; then apk add --no-cache bash ca-certificates git openssh-client-default tini; fi \
    && git --version && tini --version && test -s /etc/ssl/certs/ca-certificates.crt \
    && echo 'bowline:x:999:999::/tmp:/sbin/nologin' >>/etc/passwd
ARG TARGETARCH
COPY linux/${TARGETARCH}/bowline linux/${TARGETARCH}/bowline-worker /usr/local/bin/
# The root may be read-only: /tmp is all that has to be writable.
ENV HOME=/tmp
LABEL org.opencontainers.image.title=Bowline org.opencontainers.image.licenses=Apache-2.0
ENTRYPOINT ["tini", "--", "bowline"]

FROM base AS opentofu
RUN if command -v apk; then apk add --no-cache opentofu; fi && tofu version
USER 999:999

FROM base AS standard
USER 999:999
