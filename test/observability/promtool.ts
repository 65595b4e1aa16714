import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { findTool, PROMTOOL } from '../../scripts/programs.mjs';

/** Fails the test, with promtool's own words, unless it succeeds. */
export function promtool(args: string[], input = ''): void {
  const binary = findTool(PROMTOOL);
  if (binary === undefined) throw new Error('promtool is missing. Get it with `npm run setup -- --tests`');
  const { status, stdout, stderr } = spawnSync(binary, args, { input, encoding: 'utf8' });
  expect(status, stdout + stderr).toBe(0);
}

/** The same, on a YAML file that holds `document`. */
export function promtoolOn(args: string[], document: object): void {
  const directory = mkdtempSync(join(tmpdir(), 'forewarm-promtool-'));
  try {
    const file = join(directory, 'input.yml');
    writeFileSync(file, stringify(document));
    promtool([...args, file]);
  } finally {
    rmSync(directory, { recursive: true });
  }
}
