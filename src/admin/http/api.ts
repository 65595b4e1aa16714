import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { ForewarmError } from '../../errors.js';
import { describeIssues } from '../../options.js';
import { findKey } from '../find-key.js';
import { paramsFromJson } from '../json-form.js';
import type { Operator } from '../operator.js';
import { readKey } from '../read-key.js';

const keyBody = z.strictObject({
  key: z.string(),
  pattern: z.string().optional(),
  version: z.int().min(1).optional(),
  params: z
    .unknown()
    .transform((json) => paramsFromJson(JSON.stringify(json)))
    .optional(),
});
const tagBody = z.strictObject({ tag: z.string() });
const entryQuery = keyBody.extend({
  version: z.coerce.number().int().min(1).optional(),
  params: z.string().transform(paramsFromJson).optional(),
  wait: z.string().optional(),
});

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

  app.post('/api/refresh', async (request, reply) => {
    const { definition, input, name } = await findKey(operator, parse(keyBody, request.body));
    await operator.reader.refresh(definition, input);
    reply.code(202);
    return { key: name };
  });

  app.post('/api/invalidate', async ({ body }) => {
    if (Object.hasOwn(body ?? {}, 'tag')) {
      const { tag } = parse(tagBody, body);
      await operator.reader.invalidateTag(tag);
      return { tag };
    }
    const { definition, input, name } = await findKey(operator, parse(keyBody, body));
    await operator.reader.invalidate(definition, input);
    return { key: name };
  });
}
