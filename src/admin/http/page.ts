import type { FastifyInstance } from 'fastify';
import { pageFiles } from '../../generated/page.js';
import type { Operator } from '../operator.js';
import type { AdminSettings } from './options.js';
import { overviews } from './overview.js';

export function addPage(
  app: FastifyInstance,
  operator: Operator,
  { basePath, readOnly }: AdminSettings,
): void {
  // The page's links are relative, so its address must end in a slash.
  if (basePath) app.get('', (_request, reply) => reply.redirect(`${basePath}/`));
  for (const { path, type, text } of pageFiles) {
    app.get(path, { prefixTrailingSlash: 'slash' }, (_request, reply) =>
      reply.type(`${type}; charset=utf-8`).send(text),
    );
  }
  app.get('/api/overview', overviews(operator, readOnly));
}
