import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { ForewarmError } from '../../core/errors.js';
import type { Key } from '../../core/key.js';
import { type Duration, describeIssues } from '../../core/options.js';
import type { Params } from '../../core/params.js';
import { findKey, type KeyQuery } from '../find-key.js';
import type { Operator } from '../operator.js';
import { fromJsonForm, toJsonForm } from './json-form.js';

/** Fields given as `json` makes of the input. */
function paramsFrom<Input>(input: z.ZodType<Input>, json: (input: Input) => unknown): z.ZodType<Params> {
  return input.transform((given, context) => {
    try {
      return z.looseObject({}).parse(fromJsonForm(json(given))) as Params;
    } catch {
      context.addIssue('must be a JSON object, with a known $type and a fitting value wherever it has one');
      return z.NEVER;
    }
  });
}

const keyBody = z.strictObject({
  key: z.string(),
  pattern: z.string().optional(),
  version: z.int().optional(),
  params: paramsFrom(z.unknown(), (json) => json).optional(),
});
const tagBody = z.strictObject({ tag: z.string() });
const entryQuery = keyBody.extend({
  version: z.coerce.number().int().optional(),
  params: paramsFrom(z.string(), JSON.parse).optional(),
  wait: z.string().optional(),
});

function parse<T>(schema: z.ZodType<T>, input: unknown): T {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  throw new ForewarmError('INVALID_PARAMS', `The request: ${describeIssues(result.error.issues)}`);
}

/** Reads and changes, for programs that cannot use the library. */
export function addApi(app: FastifyInstance, operator: Operator): void {
  async function find(query: KeyQuery): Promise<{ key: Key; params: never; name: string }> {
    const { definition, input, name } = await findKey(operator, query);
    return { key: definition as unknown as Key, params: input as never, name };
  }

  app.get('/api/entry', async (request, reply) => {
    const { wait, ...query } = parse(entryQuery, request.query);
    const { key, params, name } = await find(query);
    const options = { wait: wait === '0' ? 0 : (wait as Duration | undefined) };
    const { value, ...entry } = await operator.reader.getEntry(key, params, options);
    reply.code(entry.status === 'miss' ? 202 : 200);
    return { key: name, ...entry, value: toJsonForm(value ?? null) };
  });

  app.post('/api/refresh', async (request, reply) => {
    const { key, params, name } = await find(parse(keyBody, request.body));
    await operator.reader.refresh(key, params);
    reply.code(202);
    return { key: name };
  });

  app.post('/api/invalidate', async ({ body }) => {
    if (Object.hasOwn(body ?? {}, 'tag')) {
      const { tag } = parse(tagBody, body);
      await operator.reader.invalidateTag(tag);
      return { tag };
    }
    const { key, params, name } = await find(parse(keyBody, body));
    await operator.reader.invalidate(key, params);
    return { key: name };
  });
}
