# FOREWARM_ADMIN_TOKEN=$(openssl rand -hex 32) docker compose -f deploy/compose.yaml up --build --scale worker=4
name: forewarm

x-redis: &redis
  image: redis:8
  restart: unless-stopped
  healthcheck:
    test: [CMD, redis-cli, ping]
    interval: 2s
    retries: 15

services:
  # Entries and leases, which may be evicted or lost at any time.
  cache:
    <<: *redis
    command: [redis-server, --maxmemory, 512mb, --maxmemory-policy, allkeys-lru, --save, ""]

  # Queues, tag indexes and schedules, which must not be evicted.
  queue:
    <<: *redis
    command: [redis-server, --maxmemory, 256mb, --maxmemory-policy, noeviction, --appendonly, "yes"]
    volumes:
      - queue:/data

  worker:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    deploy:
      replicas: 2
    depends_on:
      cache: { condition: service_healthy }
      queue: { condition: service_healthy }
    environment:
      REDIS_URL: redis://cache:6379
      QUEUE_REDIS_URL: redis://queue:6379
      FOREWARM_ADMIN_TOKEN: ${FOREWARM_ADMIN_TOKEN:?Set it to a long random string}
      DATABASE_URL: ${DATABASE_URL:-}
    # A free host port for each replica. `docker compose ps` lists them.
    ports:
      - 127.0.0.1::3030
    # The default of 10 s would cut the drain short.
    stop_grace_period: 30s
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]

volumes:
  queue:
