/**
 * The built-in presets under matcher version 1, for the grants and roles that were approved under it. A grant
 * pins a preset's digest, so these must never change.
 */
import type { Preset } from '../../../protocol/preset';
import { dockerRead } from './docker';
import { hostHealth } from './host';
import { kubectlRead } from './kubectl';
import { journalRead, systemdRead } from './systemd';
import { fileRead } from './text';

function withoutSyntax(preset: Preset): Preset {
  const parameters = Object.entries(preset.parameters ?? {}).map(
    ([name, { syntax, ...rest }]) => [name, rest] as const,
  );
  return { ...preset, parameters: Object.fromEntries(parameters) };
}

/** `docker inspect` needs no `--type` here. */
const docker: Preset = {
  ...dockerRead,
  commands: dockerRead.commands?.map((command) => ({
    ...command,
    verbs: command.verbs?.flatMap((verb) => {
      if (verb.names.includes('inspect')) return [];
      return verb.names.includes('container inspect') ? { ...verb, names: ['inspect', ...verb.names] } : verb;
    }),
  })),
};

export const version1Presets = [
  kubectlRead,
  ...[journalRead, systemdRead, docker].map(withoutSyntax),
  hostHealth,
  fileRead,
];
