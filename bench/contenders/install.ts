import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, run } from '../../scripts/run.mjs';

const folder = join(root, 'bench');

function manifest(...path: string[]): { version?: string; dependencies?: Record<string, string> } {
  const file = join(folder, ...path, 'package.json');
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {};
}

/** Installs the libraries of bench/package.json, unless they are there, and names them, or `only` some. */
export function installPeers(only?: string[]): string {
  const peers = Object.entries(manifest().dependencies ?? {});
  if (peers.some(([name, version]) => manifest('node_modules', name).version !== version)) {
    run('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'], { cwd: folder });
  }
  return peers
    .filter(([name]) => only?.includes(name) ?? true)
    .map((peer) => peer.join(' '))
    .join(', ');
}
