import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { type ErrorCode, ForewarmError, messageOf } from '../errors.js';
import { describeIssues } from '../options.js';

/** What Forewarm needs of a zod schema. Structural, so that the application's copy of zod may differ. */
export interface Schema<Input = unknown, Output = unknown> {
  readonly '~standard': { readonly types?: { readonly input: Input; readonly output: Output } | undefined };
  safeParse(input: unknown): {
    success: boolean;
    data?: unknown;
    error?: { issues: readonly { path: readonly PropertyKey[]; message: string }[] };
  };
}

export const schemaOption = z.custom<Schema>(
  (value) => typeof (value as Schema | undefined)?.safeParse === 'function',
  'must be a zod schema',
);

/** The same schema, several times as fast. Only a schema of this very zod release is safe to compile. */
export function compiled(schema: Schema): Schema {
  const candidate = schema as z.ZodType;
  return isDeepStrictEqual(candidate._zod?.version, z.core.version) ? z.compile(candidate) : schema;
}

export function parseWith(schema: Schema, input: unknown, code: ErrorCode, subject: string): unknown {
  let problem: string;
  try {
    const result = schema.safeParse(input);
    if (result.success) return result.data;
    problem = describeIssues(result.error?.issues ?? []);
  } catch (thrown) {
    problem = `the schema threw: ${messageOf(thrown)}`;
  }
  throw new ForewarmError(code, `${subject}: ${problem}`);
}

/** The fields of an object schema, or undefined where a transform or a union hides them. */
export function shapeOf(schema: Schema): Readonly<Record<string, Schema>> | undefined {
  return (schema as { shape?: Record<string, Schema> }).shape;
}
