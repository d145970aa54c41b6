ARG GO_IMAGE=docker.io/library/golang:1.26

# The compiler runs natively and cross-compiles for the target platform.
FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
ARG TARGETOS
ARG TARGETARCH
ARG VERSION=dev
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /fedauction \
    -ldflags "-s -w -X github.com/fedauction/fedauction/internal/cli.version=$VERSION" ./cmd/fedauction

FROM scratch
LABEL org.opencontainers.image.source=https://github.com/fedauction/fedauction \
      org.opencontainers.image.licenses=Apache-2.0
# Workers fetch data sources that are given by URL.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/LICENSE /fedauction /
USER 65532:65532
ENTRYPOINT ["/fedauction"]
