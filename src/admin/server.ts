import { createBullBoard } from '@bull-board/api';
import { BullMQAdapter } from '@bull-board/api/bullMQAdapter';
import { FastifyAdapter } from '@bull-board/fastify';
import type { Queue } from 'bullmq';
import { fastify } from 'fastify';
import { refusalOf } from './guard.js';

const BOARD_PATH = '/queues';

export interface AdminOptions {
  /** `0` takes any free port. */
  port: number;
  queues: readonly Queue[];
}

export interface AdminServer {
  /** Where Bull Board is. */
  boardUrl: string;
  close(): Promise<void>;
}

/** Serves a worker's HTTP pages on loopback. */
export async function serveAdmin({ port, queues }: AdminOptions): Promise<AdminServer> {
  // A browser tab that polls must not hold up a shutdown.
  const app = fastify({ forceCloseConnections: true });

  app.addHook('onRequest', async (request, reply) => {
    const refusal = refusalOf(request.method, request.headers);
    if (refusal) return reply.code(403).send({ error: refusal });
  });

  const serverAdapter = new FastifyAdapter().setBasePath(BOARD_PATH);
  createBullBoard({
    queues: queues.map((queue) => new BullMQAdapter(queue)),
    serverAdapter,
    options: { uiConfig: { boardTitle: 'Forewarm' } },
  });
  app.register(serverAdapter.registerPlugin(), { prefix: BOARD_PATH });
  app.get('/', (_request, reply) => reply.redirect(BOARD_PATH));

  const address = await app.listen({ host: '127.0.0.1', port });
  return { boardUrl: `${address}${BOARD_PATH}`, close: () => app.close() };
}
