import type { Key } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { type Header, readHeader } from '../../src/entries/header.js';
import type { Rig } from './rig.js';

export const MINUTE = 60_000;

export async function entryNames(rig: Rig): Promise<string[]> {
  const names = await rig.keys(`${rig.prefix}:{*`);
  return names.filter((name) => /:\d+$/.test(name));
}

export async function headerOf(rig: Rig, name: string): Promise<Header> {
  const header = readHeader((await rig.redis.getBuffer(name)) ?? Buffer.alloc(0));
  if (!header) throw new Error(`${name} holds no entry`);
  return header;
}

/** Loads a value through a worker of its own, and leaves no worker. */
export async function fill(rig: Rig, key: Key, value: unknown, params?: object): Promise<void> {
  const worker = await rig.worker([defineHandler(key, { load: () => value })], { onEvent: undefined });
  const reader = rig.reader({ onEvent: undefined });
  await reader.get(key, params, { wait: '20s' });
  await reader.close();
  await worker.stop();
}

/** Moves the write time of the test's only entry back. Redis keeps it: the reader must judge its age. */
export async function ageEntry(rig: Rig, byMs: number): Promise<void> {
  const [name = '', ...others] = await entryNames(rig);
  expect(others).toEqual([]);
  const stamp = Buffer.alloc(6);
  stamp.writeUIntBE((await headerOf(rig, name)).writtenAt - byMs, 0, 6);
  await rig.redis.setrange(name, 2, stamp);
}
