import { posix } from 'node:path';

/** Source text by path relative to src/. */
export type Sources = Record<string, string>;

interface Import {
  specifier: string;
  typeOnly: boolean;
  /** The imported file, if it is one of ours. */
  file: string | undefined;
}

/**
 * From the bottom up. A folder may import those of its own tier and of the tiers before it. A worker
 * comes after the reader, through which its handlers read their inputs. A file at the top of src/ counts as a folder of its name.
 */
const TIERS = [
  ['generated', 'errors', 'options', 'deadline', 'concurrency', 'async-context'],
  ['keys', 'entries'],
  ['redis', 'observability', 'settings'],
  ['leases', 'invalidation'],
  ['queue'],
  ['origins'],
  ['reader'],
  ['worker'],
  ['admin', 'testing'],
  ['cli'],
];

function tierOf(layer: string): number {
  return TIERS.findIndex((tier) => tier.includes(layer));
}

function mayImport(layer: string, target: string): boolean {
  return tierOf(target) <= tierOf(layer);
}

const IMPORT =
  /^(?:import|export)\s+(type\s)?[^;'=]*?from\s+'([^']+)'|(?:^import\s+|\b(?:import|require)\()'([^']+)'/gm;
const COMMENT = /^\s*(\/\/.*|\/\*[\s\S]*?\*\/)/gm;
const PROCESS_CONTROL =
  /\bprocess\.(argv|env|exit|exitCode|abort|kill|on|once|addListener)\b|'(node:)?process'/;
const HTTP_PACKAGE = /^(node:)?http[s2]?$|^fastify$|^@fastify\/|^@bull-board\//;

/** One sentence for each broken rule. */
export function findViolations(sources: Sources): string[] {
  const code = new Map(Object.entries(sources).map(([file, text]) => [file, text.replace(COMMENT, '')]));
  const graph = new Map([...code].map(([file, text]) => [file, importsOf(file, text)]));
  const loadedByReaders = loadedBy('index.ts', graph).add('index.ts');
  const violations: string[] = [];

  for (const [file, imports] of graph) {
    const report = (problem: string): number => violations.push(`src/${file} ${problem}`);
    const layer = layerOf(file);
    if (tierOf(layer) < 0) report('belongs to no layer');
    if (loadedBy(file, graph).has(file)) report('is part of an import cycle');

    const control = PROCESS_CONTROL.exec(code.get(file) ?? '');
    if (control && layer !== 'cli') report(`uses ${control[0]}, which only cli may`);

    for (const { specifier, typeOnly, file: target } of imports) {
      if (target && !mayImport(layer, layerOf(target))) {
        report(`imports ${specifier}, but ${layer} may not import ${layerOf(target)}`);
      }
      if (typeOnly) continue;
      if (/^bullmq(\/|$)/.test(specifier) && layer !== 'queue')
        report('imports bullmq, which only queue may');
      if (HTTP_PACKAGE.test(specifier) && loadedByReaders.has(file))
        report(`loads ${specifier} into readers`);
    }
  }
  return violations;
}

function layerOf(file: string): string {
  return file === 'index.ts' ? 'reader' : file.replace(/\/.*|\.[cm]?ts$/, '');
}

function importsOf(file: string, code: string): Import[] {
  return [...code.matchAll(IMPORT)].map(([, type, from, bare]) => {
    const specifier = (from ?? bare) as string;
    const path = posix.join(posix.dirname(file), specifier).replace(/js$/, 'ts');
    return { specifier, typeOnly: type !== undefined, file: specifier.startsWith('.') ? path : undefined };
  });
}

function loadedBy(file: string, graph: Map<string, Import[]>, seen = new Set<string>()): Set<string> {
  for (const { file: target, typeOnly } of graph.get(file) ?? []) {
    if (target && !typeOnly && !seen.has(target)) loadedBy(target, graph, seen.add(target));
  }
  return seen;
}
