import { getTsconfig } from 'get-tsconfig';

/**
 * tsx, which runs a TypeScript entry, emits no decorator metadata. NestJS then injects `undefined` without
 * complaint, and the first sign is a load that fails for no visible reason. An entry that reaches no decorated
 * class works, so this is no error.
 */
export function warnOfDecoratorMetadata(entry: string): void {
  if (!/\.[cm]?tsx?$/.test(entry) || !getTsconfig()?.config.compilerOptions?.emitDecoratorMetadata) return;
  process.stderr.write(
    `Warning: tsconfig.json sets emitDecoratorMetadata, but forewarm runs ${entry} without that metadata. ` +
      'If it uses classes that need it, as those of NestJS and TypeORM do, build it with your own compiler and ' +
      'name the built file, for example: forewarm worker dist/worker.js\n',
  );
}
