#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { ForewarmError, messageOf } from '../errors.js';
import { version } from '../generated/version.js';
import { addFleetCommands } from './commands/fleet.js';
import { addKeyCommands } from './commands/keys.js';
import { addWorkerCommand } from './commands/worker.js';
import { BAD_USAGE, FAILURE } from './exit-codes.js';
import { flushOutput, ignoreClosedPipes, warn } from './output.js';

const program = new Command('forewarm')
  .description('Keep a Redis cache warm from the background')
  .version(version)
  .showHelpAfterError('Add --help to see the usage.')
  // A mistyped flag is echoed with its value, which may be a URL with a password.
  .configureOutput({ outputError: (text) => warn(...text.trimEnd().split('\n').map(messageOf)) })
  .exitOverride();

addWorkerCommand(program);
addFleetCommands(program);
addKeyCommands(program);
ignoreClosedPipes();

/** Tells the user what went wrong, and gives the exit code. */
function report(error: unknown): number {
  // Commander has printed its own message, which may be the help or the version that was asked for.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : BAD_USAGE;
  if (error instanceof ForewarmError) {
    warn(`error: ${error.message} (${error.code})`);
    return error.code === 'INVALID_CONFIG' || error.code === 'INVALID_PARAMS' ? BAD_USAGE : FAILURE;
  }
  // Most likely thrown by the user's own code, so the stack is what they need.
  const text = (error instanceof Error && error.stack) || messageOf(error);
  warn(...text.split('\n').map(messageOf));
  return FAILURE;
}

// Exit explicitly: an entry may leave a pool or a timer open, and a hung handler certainly does.
void program
  .parseAsync()
  .then(() => process.exitCode ?? 0, report)
  .then((code) => flushOutput().then(() => process.exit(code)));
