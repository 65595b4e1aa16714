import { types } from 'node:util';
import { z } from 'zod';
import { TYPED_ARRAYS } from '../../entries/codec/children.js';
import { ForewarmError } from '../../errors.js';
import type { Params } from '../../keys/params.js';

const TAG = '$type';

function tagged(type: string, value?: unknown): object {
  return { [TAG]: type, value };
}

function mapFields(object: object, change: (value: unknown) => unknown): object {
  const defined = Object.entries(object).filter(([, value]) => value !== undefined);
  return Object.fromEntries(defined.map(([name, value]) => [name, change(value)]));
}

/** A value as JSON can hold it. What JSON lacks becomes `{ $type, value }`. */
export function toJsonForm(value: unknown): unknown {
  if (value === undefined) return tagged('undefined');
  if (typeof value === 'bigint') return tagged('BigInt', `${value}`);
  if (typeof value === 'number' && !Number.isFinite(value)) return tagged('Number', `${value}`);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return Array.from(value, toJsonForm);
  if (types.isDate(value)) return tagged('Date', value.toJSON());
  if (Buffer.isBuffer(value)) return tagged('Buffer', value.toString('base64'));
  if (types.isTypedArray(value)) return tagged(value[Symbol.toStringTag], toJsonForm([...value]));
  if (types.isSet(value)) return tagged('Set', Array.from(value, toJsonForm));
  if (types.isMap(value)) return tagged('Map', Array.from(value, toJsonForm));
  // An instance that a key's `types` or codec has made, such as a Decimal.
  if ('toJSON' in value && typeof value.toJSON === 'function') return toJsonForm(value.toJSON());
  const fields = mapFields(value, toJsonForm);
  return TAG in fields ? tagged('Object', fields) : fields;
}

/** Params as they are typed: an object in that form, as text. */
export function paramsFromJson(text: string): Params {
  try {
    return z.looseObject({}).parse(fromJsonForm(JSON.parse(text)));
  } catch {
    throw new ForewarmError(
      'INVALID_PARAMS',
      'Give a JSON object as params, such as {"page":2}, with a known $type and a fitting value wherever it has one',
    );
  }
}

const items = z.array(z.unknown());

/** Undoes `toJsonForm`. Throws if a `$type` is unknown, or its value does not fit it. */
export function fromJsonForm(json: unknown): unknown {
  if (typeof json !== 'object' || json === null) return json;
  if (Array.isArray(json)) return json.map(fromJsonForm);
  if (!(TAG in json)) return mapFields(json, fromJsonForm);
  const { value } = json as { value?: unknown };
  switch (json[TAG]) {
    case 'undefined':
      return undefined;
    case 'BigInt':
      return BigInt(
        z
          .string()
          .regex(/^-?\d+$/)
          .parse(value),
      );
    case 'Number':
      return Number(z.enum(['NaN', 'Infinity', '-Infinity']).parse(value));
    case 'Date':
      return new Date(z.iso.datetime({ offset: true }).parse(value));
    case 'Buffer':
      return Buffer.from(z.base64().parse(value), 'base64');
    case 'Set':
      return new Set(items.parse(value).map(fromJsonForm));
    case 'Map':
      return new Map(z.array(items.length(2)).parse(value).map(fromJsonForm) as [unknown, unknown][]);
    case 'Object':
      return mapFields(z.looseObject({}).parse(value), fromJsonForm);
    default: {
      const type = TYPED_ARRAYS.find(({ name }) => name === json[TAG]) as typeof Float64Array | undefined;
      if (type === undefined) throw new TypeError('Unknown $type');
      return new type(items.parse(value).map(fromJsonForm) as number[]);
    }
  }
}
