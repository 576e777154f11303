# Build from the top of the repository: docker build -f docker/Dockerfile -t trustream .
FROM python:3.11-slim AS build
ARG EXTRAS=avro,msk,protobuf
COPY . /source
RUN python -m venv /opt/trustream && /opt/trustream/bin/pip install --no-cache-dir "/source[$EXTRAS]"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home trustream && install -d -o trustream -m 700 /state
COPY --from=build /opt/trustream /opt/trustream
ENV PATH=/opt/trustream/bin:$PATH
# A fixed place, which is found under any user id and is only read on a read-only root.
ENV NUMBA_CACHE_DIR=/opt/kernels
RUN install -d -o trustream $NUMBA_CACHE_DIR
USER 10001
WORKDIR /home/trustream
# Compiled for the CPU that builds the image. On another kind, a start compiles again.
RUN python -c "from trustream import Recommender; Recommender().warm_up()"

VOLUME /state
EXPOSE 8000
ENTRYPOINT ["trustream"]
# Listening beyond loopback, the service refuses to start without TRUSTREAM_API_KEY.
CMD ["serve", "--state", "/state", "--host", "0.0.0.0"]
