#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { ForewarmError, messageOf } from '../core/errors.js';
import { version } from '../generated/version.js';
import { addWorkerCommand } from './commands/worker.js';

const FAILURE = 1;
const BAD_USAGE = 2;

const program = new Command('forewarm')
  .description('Keep a Redis cache warm from the background')
  .version(version)
  .showHelpAfterError('Add --help to see the usage.')
  .exitOverride();

addWorkerCommand(program);

/** Tells the user what went wrong, and gives the exit code. */
function report(error: unknown): number {
  // Commander has printed its own message, which may be the help or the version that was asked for.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : BAD_USAGE;
  if (error instanceof ForewarmError) {
    console.error(`error: ${error.message} (${error.code})`);
    return error.code === 'INVALID_CONFIG' ? BAD_USAGE : FAILURE;
  }
  // Most likely thrown by the user's own code, so the stack is what they need.
  console.error(error instanceof Error ? error.stack : messageOf(error));
  return FAILURE;
}

// Exit explicitly: an entry may leave a pool or a timer open, and a hung handler certainly does.
void program
  .parseAsync()
  .then(() => 0, report)
  .then((code) => process.exit(code));
