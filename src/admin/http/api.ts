import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { ForewarmError } from '../../errors.js';
import { describeIssues } from '../../options.js';
import { fleetStatus } from '../fleet/status.js';
import { findKey } from '../keys/find-key.js';
import { findFleetKey, fleetDefinitions, refreshFleetKey } from '../keys/fleet-keys.js';
import { invalidateKeys, invalidatePattern } from '../keys/invalidate.js';
import { paramsFromJson } from '../keys/json-form.js';
import { keyContents, keyReport } from '../keys/key-report.js';
import { readKey } from '../keys/read-key.js';
import type { Operator } from '../operator.js';

const keyBody = z.strictObject({
  key: z.string(),
  pattern: z.string().optional(),
  version: z.int().min(1).optional(),
  params: z
    .unknown()
    .transform((json) => paramsFromJson(JSON.stringify(json)))
    .optional(),
});
const keyQuery = keyBody.extend({
  version: z.coerce.number().int().min(1).optional(),
  params: z.string().transform(paramsFromJson).optional(),
});
const entryQuery = keyQuery.extend({ wait: z.string().optional() });
const originBody = z.strictObject({ origin: z.string() });

const reload = z.boolean().default(false);
const INVALIDATIONS = {
  key: keyBody.extend({ reload }),
  keys: keyBody.omit({ key: true }).extend({ keys: z.array(z.string()), reload }),
  tag: z.strictObject({ tag: z.string(), reload }),
  tags: z.strictObject({ tags: z.array(z.string()), reload }),
  all: z.strictObject({ all: z.string(), version: keyBody.shape.version, reload }),
};

function parse<T>(schema: z.ZodType<T>, input: unknown): T {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  throw new ForewarmError('INVALID_PARAMS', `The request: ${describeIssues(result.error.issues)}`);
}

/** Reads and changes, for programs that cannot use the library. */
export function addApi(app: FastifyInstance, operator: Operator): void {
  app.get('/api/entry', async (request, reply) => {
    const { wait, ...query } = parse(entryQuery, request.query);
    const { json } = await readKey(operator, await findKey(operator, query), wait);
    reply.code(json.status === 'miss' ? 202 : 200);
    return json;
  });

  const findQueried = (query: unknown) => findFleetKey(operator, parse(keyQuery, query));
  app.get('/api/inspect', async ({ query }) => keyReport(operator, await findQueried(query)));
  app.get('/api/contents', async ({ query }) => keyContents(operator, await findQueried(query)));

  app.post('/api/refresh', async (request, reply) => {
    const key = await refreshFleetKey(operator, parse(keyBody, request.body));
    reply.code(202);
    return { key };
  });

  app.post('/api/invalidate', ({ body }) => invalidate(operator, body));

  for (const change of ['pause', 'resume'] as const) {
    app.post(`/api/${change}`, async ({ body }) => {
      const { origin } = parse(originBody, body);
      if (!(await fleetStatus(operator)).queues.some((queue) => queue.origin === origin)) {
        throw new ForewarmError('INVALID_PARAMS', `There is no origin ${origin.slice(0, 100)}`);
      }
      await operator.connections.queue.run(() => operator.queues.of(origin)[change]());
      return { origin, paused: change === 'pause' };
    });
  }
}

/** The body names its kind of target by a field. The answer repeats the target, with the counts. */
async function invalidate(operator: Operator, body: unknown): Promise<object> {
  const has = (field: keyof typeof INVALIDATIONS): boolean => Object.hasOwn(body ?? {}, field);
  if (has('tag')) {
    const { tag, reload } = parse(INVALIDATIONS.tag, body);
    return { tag, ...(await operator.reader.invalidateTag(tag, { reload })) };
  }
  if (has('tags')) {
    const { tags, reload } = parse(INVALIDATIONS.tags, body);
    return { tags, ...(await operator.reader.invalidateTag(tags, { reload })) };
  }
  if (has('all')) {
    const { all: pattern, version, reload } = parse(INVALIDATIONS.all, body);
    const definitions = await fleetDefinitions(operator, { pattern, version });
    return {
      all: pattern,
      ...(await invalidatePattern(operator, definitions, { pattern, version, reload })),
    };
  }
  if (has('keys')) {
    const { keys, reload, ...query } = parse(INVALIDATIONS.keys, body);
    const definitions = await fleetDefinitions(operator, query);
    // All are checked first, so that a refused request has changed nothing.
    const matches = await Promise.all(keys.map((key) => findKey(operator, { ...query, key }, definitions)));
    return { keys: matches.map(({ name }) => name), ...(await invalidateKeys(operator, matches, reload)) };
  }
  const { reload, ...query } = parse(INVALIDATIONS.key, body);
  const match = await findFleetKey(operator, query);
  return { key: match.name, ...(await invalidateKeys(operator, [match], reload)) };
}
