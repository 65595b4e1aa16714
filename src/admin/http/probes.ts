import type { FastifyInstance } from 'fastify';
import type { Worker } from '../../worker/worker.js';
import type { Operator } from '../operator.js';

/** What an orchestrator and Prometheus ask for, without credentials. */
export function addProbes(app: FastifyInstance, worker: Worker, operator: Operator): void {
  const open = { config: { open: true } };

  for (const [path, question] of [
    ['/healthz', 'live'],
    ['/readyz', 'ready'],
  ] as const) {
    app.get(path, open, (_request, reply) => {
      const health = worker.health();
      return reply.code(health[question] ? 200 : 503).send(health);
    });
  }

  app.get('/metrics', open, async (_request, reply) => {
    const parts = await Promise.all([worker.metrics(), operator.readerMetrics()]);
    return reply.type('text/plain; version=0.0.4; charset=utf-8').send(parts.join('\n'));
  });
}
