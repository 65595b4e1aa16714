import { test } from 'vitest';
import { expectToServeOnceInstalled } from './installed.js';
import { pack } from './pack.js';

test('installed from npm pack, it serves a key from ESM and CommonJS', { timeout: 180_000 }, () =>
  expectToServeOnceInstalled(pack()),
);
