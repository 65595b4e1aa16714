import { parse, parseAllDocuments } from 'yaml';
import { installProgram } from '../../../scripts/install-program.mjs';
import { COMPOSE, findTool, KUBECTL } from '../../../scripts/programs.mjs';
import { run } from '../../../scripts/run.mjs';

function output(program: typeof COMPOSE, args: string[], env: NodeJS.ProcessEnv = {}): string {
  if (!findTool(program)) installProgram(program, console.error);
  return run(findTool(program) as string, args, { stdio: 'pipe', env });
}

/** deploy/compose.yaml as Compose resolves it. */
export function composeConfig(token: string) {
  return parse(output(COMPOSE, ['-f', 'deploy/compose.yaml', 'config'], { FOREWARM_ADMIN_TOKEN: token }));
}

/** What kustomize builds, by kind. */
export function kubernetesObjects() {
  const documents = parseAllDocuments(output(KUBECTL, ['kustomize', 'deploy/kubernetes']));
  return Object.fromEntries(documents.map((document) => [document.get('kind'), document.toJS()]));
}
