import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, run } from '../../../scripts/run.mjs';
import { folderWith } from '../../cli/project.js';

/** Packs the current build, and gives the tarball's path. */
export function pack(): string {
  // From a copy without scripts: `prepare` would rebuild dist/ under the tests that are running it.
  const { scripts: _, ...manifest } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const cwd = folderWith({ 'package.json': JSON.stringify(manifest) });
  for (const path of manifest.files) cpSync(join(root, path), join(cwd, path), { recursive: true });
  return join(cwd, run('npm', ['pack', '--silent'], { cwd, stdio: 'pipe' }).trim());
}
