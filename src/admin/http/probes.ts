import type { FastifyInstance } from 'fastify';
import type { Worker } from '../../worker/worker.js';
import type { Operator } from '../operator.js';

/**
 * What an orchestrator and Prometheus ask for, without credentials. Mounted routes may face the public,
 * so there the metrics are guarded, and health gives no reason, which could name a server.
 */
export function addProbes(app: FastifyInstance, worker: Worker, operator: Operator, mounted: boolean): void {
  for (const [path, question] of [
    ['/healthz', 'live'],
    ['/readyz', 'ready'],
  ] as const) {
    app.get(path, { config: { open: true } }, (_request, reply) => {
      const health = worker.health();
      return reply
        .code(health[question] ? 200 : 503)
        .send(mounted ? { ...health, reason: undefined } : health);
    });
  }

  app.get('/metrics', { config: { open: !mounted } }, async (_request, reply) => {
    const parts = await Promise.all([worker.metrics(), operator.readerMetrics()]);
    return reply.type('text/plain; version=0.0.4; charset=utf-8').send(parts.join('\n'));
  });
}
