import { z } from 'zod';

export interface Zod3 {
  readonly _def: Def;
  readonly constructor: new (def: Def) => Zod3;
  safeParse(input: unknown): { success: boolean };
}

// biome-ignore lint/suspicious/noExplicitAny: each of zod 3's thirty kinds of schema has other settings.
type Def = Record<string, any>;

const converted = new WeakMap<Zod3, z.ZodType>();

/** A zod 4 schema that describes the same values, so that the rest of Forewarm need know only one tree. */
export function fromZod3(schema: Zod3): z.ZodType {
  return converted.getOrInsertComputed(schema, () => convert(schema));
}

const LEAVES: Record<string, (from: typeof z.coerce) => z.ZodType> = {
  ZodString: (from) => from.string(),
  ZodNumber: (from) => from.number(),
  ZodBigInt: (from) => from.bigint(),
  ZodBoolean: (from) => from.boolean(),
  ZodDate: (from) => from.date(),
  ZodNaN: () => z.nan(),
  ZodNull: () => z.null(),
  ZodUndefined: () => z.undefined(),
  ZodNever: () => z.never(),
  ZodAny: () => z.any(),
};

const CONTAINERS: Record<string, (def: Def) => z.ZodType> = {
  ZodLiteral: (def) => z.literal(def.value),
  ZodEnum: (def) => z.enum(def.values),
  ZodNativeEnum: (def) => z.enum(def.values),
  ZodObject: object,
  ZodArray: (def) => sized(z.array(fromZod3(def.type)), def),
  ZodTuple: (def) => z.tuple(def.items.map(fromZod3), def.rest && fromZod3(def.rest)),
  ZodUnion: (def) => z.union(def.options.map(fromZod3)),
  ZodDiscriminatedUnion: (def) => z.union(def.options.map(fromZod3)),
  ZodIntersection: (def) => z.intersection(fromZod3(def.left), fromZod3(def.right)),
  ZodRecord: record,
  ZodMap: (def) => z.map(fromZod3(def.keyType), fromZod3(def.valueType)),
  ZodSet: (def) => z.set(fromZod3(def.valueType)),
  ZodLazy: (def) => z.lazy(() => fromZod3(def.getter())),
  ZodOptional: (def) => fromZod3(def.innerType).optional(),
  ZodNullable: (def) => fromZod3(def.innerType).nullable(),
  ZodDefault: (def) => fromZod3(def.innerType).default(def.defaultValue),
  ZodCatch: (def) => fromZod3(def.innerType).catch(def.catchValue),
  ZodReadonly: (def) => fromZod3(def.innerType),
  ZodBranded: (def) => fromZod3(def.type),
  ZodPipeline: (def) => fromZod3(def.in).pipe(fromZod3(def.out)),
  ZodEffects: effect,
};

function convert(schema: Zod3): z.ZodType {
  const { _def: def } = schema;
  const leaf = LEAVES[def.typeName]?.(def.coerce ? z.coerce : (z as typeof z.coerce));
  if (leaf === undefined) return CONTAINERS[def.typeName]?.(def) ?? z.unknown();
  return leaf.check(...(def.checks ?? []).map((check: Def) => checkOf(schema, check)));
}

function checkOf(schema: Zod3, check: Def): z.core.$ZodCheck<never> {
  const { kind, value, inclusive = true } = check;
  const isText = schema._def.typeName === 'ZodString';
  if (kind === 'min') return isText ? z.minLength(value) : (inclusive ? z.gte : z.gt)(value);
  if (kind === 'max') return isText ? z.maxLength(value) : (inclusive ? z.lte : z.lt)(value);
  if (kind === 'length') return z.length(value);
  if (kind === 'int') return z.int();
  if (kind === 'regex') return z.regex(check.regex);
  if (kind === 'trim' || kind === 'toLowerCase' || kind === 'toUpperCase') return z[kind as 'trim']();
  // The two releases draw formats such as `uuid` differently, so zod 3 stays the judge.
  const alone = new schema.constructor({ ...schema._def, checks: [check] });
  const passes = (input: unknown): boolean => alone.safeParse(input).success;
  return isText ? z.stringFormat(kind, passes) : z.refine(passes);
}

function sized(array: z.ZodArray, { minLength, maxLength, exactLength }: Def): z.ZodType {
  return array.check(
    ...(minLength ? [z.minLength(minLength.value)] : []),
    ...(maxLength ? [z.maxLength(maxLength.value)] : []),
    ...(exactLength ? [z.length(exactLength.value)] : []),
  );
}

function object({ shape, unknownKeys, catchall }: Def): z.ZodType {
  const fields = Object.entries<Zod3>(shape()).map(([name, field]) => [name, fromZod3(field)]);
  const plain = z.object(Object.fromEntries(fields));
  if (catchall._def.typeName !== 'ZodNever') return plain.catchall(fromZod3(catchall));
  return unknownKeys === 'strip' ? plain : plain.catchall(unknownKeys === 'strict' ? z.never() : z.unknown());
}

/** In zod 3, a record need not have each of an enum's keys. */
function record({ keyType, valueType }: Def): z.ZodType {
  const keys = fromZod3(keyType) as z.ZodString;
  return (keys._zod.values ? z.partialRecord : z.record)(keys, fromZod3(valueType));
}

function effect({ schema, effect }: Def): z.ZodType {
  const inner = fromZod3(schema);
  if (effect.type === 'transform') return inner.transform(effect.transform);
  if (effect.type === 'preprocess') return z.preprocess(effect.transform, inner);
  return inner.superRefine((value, context) => {
    effect.refinement(value, {
      path: [],
      addIssue: ({ message }: Def) => context.addIssue(message ?? 'Invalid input'),
    });
  });
}
