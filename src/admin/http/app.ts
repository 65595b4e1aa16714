import type { AddressInfo } from 'node:net';
import { type FastifyInstance, type FastifyReply, fastify } from 'fastify';
import { Reporter } from '../../observability/reporter.js';
import { surroundingsOf, type Worker } from '../../worker/worker.js';
import { Operator } from '../operator.js';
import { addApi } from './api.js';
import { addBullBoard } from './bull-board.js';
import { BODY_LIMIT, type Failure, failureOf, failurePage, TOO_LARGE } from './failures.js';
import { refusalOf } from './guard.js';
import type { AdminSettings } from './options.js';
import { addPage } from './page.js';
import { addProbes } from './probes.js';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Exempts a route from the guard. */
    open?: boolean;
  }
}

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

/** Every route, behind the guard. Closing it closes its connections to Redis. */
export function buildApp(
  worker: Worker,
  settings: AdminSettings,
  place: 'own port' | 'mounted',
): FastifyInstance {
  const { connection, definitions } = surroundingsOf(worker);
  const operator = new Operator(connection, definitions);
  const reporter = new Reporter(connection);
  const app = fastify({
    // A browser tab that polls must not hold up a shutdown.
    forceCloseConnections: true,
    bodyLimit: BODY_LIMIT,
    requestTimeout: 30_000,
    frameworkErrors: (error, _request, reply) => fail(reply.headers(HEADERS), failureOf(error)),
  });
  // What fetch calls any string, JSON too.
  app.removeContentTypeParser('text/plain');
  app.addHook('onClose', () => operator.close());

  // By the route that matched, not by the URL's text, so that no spelling of a path gets around it.
  app.addHook('onRequest', async ({ raw, headers, routeOptions }, reply) => {
    reply.headers(HEADERS);
    if (routeOptions.config.open) return;
    const listening = app.addresses().map((bound) => (bound as AddressInfo).address);
    const refusal = await refusalOf(settings, raw, listening);
    if (refusal?.status === 401) reply.header('www-authenticate', 'Basic realm="Forewarm", charset="UTF-8"');
    if (refusal) return fail(reply, refusal);
    // Fastify would refuse it too, but Bull Board reports that as a fault of its own.
    if (Number(headers['content-length']) > BODY_LIMIT) return fail(reply, TOO_LARGE);
  });

  app.setNotFoundHandler(({ method, url }, reply) => {
    const message = `There is no route ${method} ${url.split('?')[0]}. basePath is ${settings.basePath || '/'}`;
    return fail(reply, { status: 404, code: 'NOT_FOUND', message });
  });
  app.setErrorHandler((error, _request, reply) => {
    const failure = failureOf(error);
    if (failure.status === 500) reporter.failed('answering an HTTP request', error);
    return fail(reply, failure);
  });

  app.register(
    async (scope) => {
      addProbes(scope, worker, operator, place === 'mounted');
      addPage(scope, operator, settings);
      addApi(scope, operator);
      addBullBoard(scope, operator, settings);
    },
    { prefix: settings.basePath },
  );
  return app;
}

function fail(reply: FastifyReply, failure: Failure): FastifyReply {
  const { status, code, message } = failure;
  reply.code(status);
  if (!reply.request.headers.accept?.startsWith('text/html')) return reply.send({ error: { code, message } });
  return reply.type('text/html; charset=utf-8').send(failurePage(failure));
}
