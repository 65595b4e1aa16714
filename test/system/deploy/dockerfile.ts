import { cpSync, mkdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { root, run } from '../../../scripts/run.mjs';
import { folderWith } from '../../cli/project.js';

export interface Image {
  /** Stands for the image's `/`. */
  readonly root: string;
  workdir: string;
  readonly env: Record<string, string>;
  user?: string;
  command?: string[];
  healthcheck?: string[];
}

/**
 * Carries out deploy/Dockerfile without a container engine: each stage in an empty folder, with this
 * machine's Node.js for the base image. RUN is not confined, so its paths must be relative.
 */
export function buildImage(): Image {
  const context = cleanCheckout();
  const stages = new Map<string | undefined, Image>();
  let image!: Image;
  const text = readFileSync(join(root, 'deploy/Dockerfile'), 'utf8').replaceAll('\\\n', '');
  for (const [, instruction, rest = ''] of text.matchAll(/^([A-Z]+) (.*)/gm)) {
    const words = rest.split(/\s+/);
    if (instruction === 'FROM') {
      image = { root: folderWith({}), workdir: '/', env: {} };
      stages.set(words[2], image);
    } else if (instruction === 'WORKDIR') {
      image.workdir = posix.resolve(image.workdir, rest);
      mkdirSync(workdirOf(image), { recursive: true });
    } else if (instruction === 'COPY') {
      const stage = /^--from=(.*)/.exec(words[0] as string)?.[1];
      const [source, target] = words.slice(-2) as [string, string];
      const from = stage === undefined ? context : (stages.get(stage) as Image).root;
      shell(`cp -R "${from}"/${source} ${target}`, image);
    } else if (instruction === 'RUN') shell(rest, image);
    else if (instruction === 'ENV')
      Object.assign(image.env, Object.fromEntries(words.map((word) => word.split('='))));
    else if (instruction === 'USER') image.user = rest;
    else if (instruction === 'CMD') image.command = JSON.parse(rest);
    else if (instruction === 'HEALTHCHECK') image.healthcheck = JSON.parse(rest.replace(/^.*? CMD /, ''));
    else if (instruction !== 'EXPOSE') throw new Error(`Cannot carry out ${instruction}`);
  }
  return image;
}

export function workdirOf(image: Image): string {
  return join(image.root, image.workdir);
}

function shell(command: string, image: Image): void {
  // Without the PATH and the npm variables that would let a step lean on this checkout.
  const PATH = process.env.PATH?.split(':')
    .filter((dir) => !dir.includes('node_modules'))
    .join(':');
  const env = { npm_config_local_prefix: undefined, NODE_ENV: undefined, PATH, ...image.env };
  run('sh', ['-c', command], { cwd: workdirOf(image), env });
}

function cleanCheckout(): string {
  const folder = folderWith({});
  const files = run('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    stdio: 'pipe',
  });
  for (const file of files.split('\0').filter(Boolean)) cpSync(join(root, file), join(folder, file));
  return folder;
}
