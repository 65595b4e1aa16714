import { type Command, Option } from 'commander';
import type { InvalidateFlags } from '../actions/invalidate.js';
import type { GetFlags } from '../actions/keys.js';
import type { WarmFlags } from '../actions/warm.js';
import { type KeyFlags, keyCommand } from '../options.js';

const KEY = 'as people write it, such as product:42';

// Loaded late, so that --help and usage errors do not wait for BullMQ.
const actions = () => import('../actions/keys.js');

export function addKeyCommands(program: Command): void {
  keyCommand(program, 'inspect')
    .description("show a key's age, load time, lease, backoff and last error")
    .argument('<key>', KEY)
    .action(async (key: string, flags: KeyFlags) => (await actions()).inspect(key, flags));

  keyCommand(program, 'get')
    .description('read a key, as the application would')
    .argument('<key>', KEY)
    .option('--wait <duration>', "how long a miss waits, such as 10s or 0 (default: the key's wait)")
    .action(async (key: string, flags: GetFlags) => (await actions()).get(key, flags));

  keyCommand(program, 'refresh')
    .description('reload a key, and serve the old value meanwhile')
    .argument('<key>', KEY)
    .action(async (key: string, flags: KeyFlags) => (await actions()).refresh(key, flags));

  keyCommand(program, 'invalidate')
    .description('stop serving a key, a tag or a whole pattern')
    .argument('[key]', KEY)
    .addOption(
      new Option('--tag <tag>', 'every entry with this tag; needs no entry file').conflicts([
        'params',
        'pattern',
        'keyVersion',
      ]),
    )
    .addOption(
      new Option('--all <pattern>', "every entry of a pattern, such as 'product:{id}'").conflicts([
        'params',
        'pattern',
      ]),
    )
    .action(async (key: string | undefined, flags: InvalidateFlags, command: Command) => {
      if ([key, flags.tag, flags.all].filter((target) => target !== undefined).length !== 1) {
        command.error('error: give exactly one of a key, --tag <tag> and --all <pattern>');
      }
      await (await import('../actions/invalidate.js')).invalidate(key, flags);
    });

  keyCommand(program, 'warm')
    .description('load many keys at low priority')
    .argument('[file]', 'keys, one a line; - is standard input', '-')
    .option('--encoding <name>', 'of the input, such as utf-16le or windows-1252', 'utf-8')
    .action(async (file: string, flags: WarmFlags) => (await import('../actions/warm.js')).warm(file, flags));
}
