# Build from the repository's root: docker build -f deploy/Dockerfile -t forewarm-worker .

# Turns this repository into a project like yours: package.json, a lockfile and jobs/.
# In your own project, delete this stage, each `--from=shop` and `/source/shop/`, and the line with the .tgz.
FROM node:26-slim AS shop
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts && mkdir shop && npm pack --silent --pack-destination shop && cp -R jobs shop/
WORKDIR /source/shop
RUN echo '{ "name": "shop", "private": true, "type": "module" }' > package.json \
  && npm install --package-lock-only ./forewarm-*.tgz zod@4 pg@8 @electric-sql/pglite@0.6

FROM node:26-slim
ENV NODE_ENV=production FOREWARM_HOST=0.0.0.0 FOREWARM_PORT=3030
WORKDIR /app
COPY --from=shop /source/shop/package*.json ./
COPY --from=shop /source/shop/forewarm-*.tgz ./
RUN npm ci --omit=dev --cache .npm && rm -rf .npm
# Copy whatever else the handlers import, too.
COPY --from=shop /source/shop/jobs ./jobs
# The image's `node` user. Kubernetes can check runAsNonRoot only against a number.
USER 1000:1000
EXPOSE 3030
HEALTHCHECK --interval=10s --start-period=60s CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.FOREWARM_PORT}/healthz`).then(({ ok }) => process.exit(ok ? 0 : 1))"]
# No shell and no npm in between, so that SIGTERM reaches the worker.
CMD ["node_modules/.bin/forewarm", "worker"]
