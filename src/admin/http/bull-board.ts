import { createBullBoard } from '@bull-board/api';
import { BullMQAdapter } from '@bull-board/api/bullMQAdapter';
import { FastifyAdapter } from '@bull-board/fastify';
import type { FastifyInstance } from 'fastify';
import type { Operator } from '../operator.js';
import type { AdminSettings } from './options.js';

const PATH = '/queues';

// Looser than the page's, as Bull Board needs. It keeps the browser from asking a third party for fonts.
const POLICY = "style-src 'self' 'unsafe-inline'; font-src 'self' data:; frame-ancestors 'none'";

/** Changes that BullMQ would accept, though they would not limit the origin: its limits are Forewarm's own. */
const REFUSED: Record<string, string> = {
  'api/queues/:queueName/concurrency':
    "Set concurrency in the origin's defineOrigin, and deploy. To stop its loads now, pause the queue.",
  'api/queues/:queueName/rate-limit':
    "Set rateLimit in the origin's defineOrigin, and deploy. To stop its loads now, pause the queue.",
  'api/queues/:queueName/rate-limit/release':
    "The origin's rateLimit or its retryAfter holds this queue, and ends by itself.",
};

/** Bull Board, with the queues of this worker's origins and of every other live worker's. */
export function addBullBoard(
  app: FastifyInstance,
  operator: Operator,
  { basePath, readOnly }: AdminSettings,
): void {
  const serverAdapter = new FastifyAdapter().setBasePath(basePath + PATH);
  const miscLinks = [{ text: 'Live page', url: `${basePath}/` }];
  let board: ReturnType<typeof createBullBoard>;
  try {
    board = createBullBoard({
      queues: [],
      serverAdapter,
      options: { uiConfig: { boardTitle: 'Forewarm', miscLinks } },
    });
  } catch {
    // It looks for its files on disk, which a bundle may not have. That must not cost the rest.
    const cure = "Bull Board's files are missing. Install @bull-board/ui beside the bundle.";
    app.get(PATH, (_request, reply) => reply.code(501).send(cure));
    return;
  }

  const shown = new Set<string>();
  async function showOrigins(): Promise<void> {
    const workers = await operator.fleet.workers().catch(() => []);
    const own = operator.definitions.map(({ origin }) => origin.name);
    for (const origin of [...own, ...workers.flatMap(({ handlers }) => handlers.map((key) => key.origin))]) {
      if (shown.has(origin)) continue;
      shown.add(origin);
      board.addQueue(adapterOf(operator, origin, readOnly));
    }
  }

  app.register(async (scope) => {
    scope.addHook('onRequest', async (_request, reply) => {
      reply.header('content-security-policy', POLICY);
    });
    scope.addHook('preHandler', async (request, reply) => {
      const route = request.routeOptions.url?.slice(`${basePath}${PATH}/`.length) ?? '';
      const message = request.method === 'PUT' && REFUSED[route];
      // In the form that Bull Board shows as a notice.
      if (message) return reply.code(409).send({ error: 'This cannot be changed here', message });
      if (route.startsWith('api/')) await showOrigins();
    });
    scope.register(serverAdapter.registerPlugin(), { prefix: PATH });
  });
}

function adapterOf({ queues, fleet }: Operator, origin: string, readOnly: boolean): BullMQAdapter {
  const adapter = new BullMQAdapter(queues.of(origin), { readOnlyMode: readOnly });
  // BullMQ knows nothing of an origin's rate limit or pause.
  adapter.getActiveRateLimitTtl = async () => (await queues.state(origin)).heldMs;
  // BullMQ counts connections, and a worker has none for a queue that is empty.
  adapter.getWorkers = async () =>
    (await fleet.workers())
      .filter(({ handlers }) => handlers.some((handler) => handler.origin === origin))
      .map(({ id, host, pid, startedAt }) => ({
        id,
        name: `pid ${pid}`,
        addr: host,
        age: Math.max(0, Math.round((Date.now() - startedAt) / 1000)),
      }));
  return adapter;
}
