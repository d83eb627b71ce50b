FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/monitord ./cmd/monitord \
    && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/monitord /usr/bin/monitord
COPY --from=build --chown=65532:65532 /out/data /var/lib/monitord
ENV MONITORD_CONFIG=/etc/monitord/monitord.yaml MONITORD_DIR=/var/lib/monitord
VOLUME /var/lib/monitord
EXPOSE 9750 4222
ENTRYPOINT ["/usr/bin/monitord"]
# Off loopback, monitord starts only with access.tokens in its config.
CMD ["serve", "--listen=0.0.0.0:9750", "--nats-listen=0.0.0.0:4222"]
