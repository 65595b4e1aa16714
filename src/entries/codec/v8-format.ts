import { DefaultDeserializer, deserialize, serialize } from 'node:v8';
import { isObject, mapChildren, TYPED_ARRAYS } from './children.js';

/** What V8 makes fails `instanceof` under Jest, which gives a program a realm of its own, and under a fake Date. */
const SAMPLE: unknown = deserialize(serialize(new Date(0)));

class CopyingDeserializer extends DefaultDeserializer {
  /** Node.js makes each Buffer and typed array a view of its input, which holds other entries too. */
  _readHostObject(): unknown {
    // @ts-expect-error: this documented hook is missing from Node.js's types.
    const view: Uint8Array = super._readHostObject();
    const { buffer } = new Uint8Array(new Uint8Array(view.buffer, view.byteOffset, view.byteLength));
    if (Buffer.isBuffer(view)) return Buffer.from(buffer);
    const type = TYPED_ARRAYS.find(({ name }) => name === view[Symbol.toStringTag]);
    return new (type as typeof Uint8Array)(buffer);
  }
}

export function fromV8(bytes: Buffer): unknown {
  const deserializer = new CopyingDeserializer(bytes);
  deserializer.readHeader();
  const value: unknown = deserializer.readValue();
  return SAMPLE instanceof Date ? value : inThisRealm(value);
}

function inThisRealm(value: unknown): unknown {
  return isObject(value) ? mapChildren(value, inThisRealm) : value;
}
