import { invalid } from '../../../protocol/errors';
import { Preset, type PresetArguments } from '../../../protocol/preset';
import type { ChannelName, Target, TargetView } from '../../../protocol/target';
import { quoted } from '../catalog';
import { bindPreset, bindWithoutBounds, isParameter, parameterInRoute, parametersOf, usageOf } from './bind';
import { flagsOf } from './match';
import { choicesOf, kinds } from './values';

export function channelOf(preset: Preset): ChannelName {
  return preset.routes ? 'http' : 'ssh';
}

/** The presets that a rule on the target may name. */
export function presetsFor(target: Target, presets: Preset[]): TargetView['presets'] {
  if (target.no_posix_shell) return [];
  return presets
    .filter((preset) => channelOf(preset) === target.endpoint.channel)
    .map((preset) => ({ name: preset.name, usage: usageOf(preset), summary: preset.summary }));
}

/** Throws unless the preset is well formed and means what it seems to. */
export function checkPreset(value: unknown): asserts value is Preset {
  const { data: preset, error } = Preset.safeParse(value);
  if (!preset) {
    const problems = error.issues
      .slice(0, 3)
      .map(({ path, message }) => `${path.join('.') || 'top'}: ${message}`);
    throw invalid(
      `The preset is not valid. ${problems.join('; ')}.`,
      'docs/presets.md describes the format.',
    );
  }
  if (Boolean(preset.commands) === Boolean(preset.routes)) {
    throw invalid('A preset has either commands or routes.', 'Make one preset for SSH and another for HTTP.');
  }
  if (isParameter(preset, 'sudo')) throw invalid('No parameter may be named sudo.', 'Set "sudo: true".');
  const used = new Set([...referencesInRoutes(preset), ...referencesInCommands(preset)]);
  for (const name of used) {
    if (!isParameter(preset, name))
      throw invalid(`$${name} is not a parameter.`, 'Declare it in parameters.');
  }
  for (const [name, { kind }] of parametersOf(preset)) {
    if (!used.has(name))
      throw invalid(`${name} would bound nothing.`, `Use $${name}, or remove the parameter.`);
    if (preset.routes && kind !== 'name') throw invalid(`In routes, ${name} must be of the kind "name".`);
  }
  bindWithoutBounds(preset);
  const withoutDefault = parametersOf(preset).filter(([, parameter]) => parameter.default === undefined);
  bindPreset(
    preset,
    withoutDefault.map(([name]) => `${name}=*`),
  );
}

function referencesInRoutes({ routes = [] }: Preset): string[] {
  const every = new RegExp(parameterInRoute, 'g');
  return routes.flatMap((route) => Array.from(route.matchAll(every), ([, name = '']) => name));
}

function referencesInCommands({ commands = [] }: Preset): string[] {
  return commands.flatMap((command) => {
    if (!/^[\w./+-]+$/.test(command.program) || command.program === 'sudo') {
      throw invalid(
        `${quoted(command.program)} cannot be a preset's program.`,
        'Name one program, without sudo.',
      );
    }
    const lists = [command, ...(command.verbs ?? [])];
    for (const list of lists) checkFlags(list);
    return lists.flatMap(referencesIn);
  });
}

function checkFlags(list: PresetArguments): void {
  const names = [...(list.flags ?? []), ...Object.keys(list.options ?? {})].flatMap((entry) =>
    entry.split(' '),
  );
  for (const [index, name] of names.entries()) {
    const spelling = flagsOf(list).get(name)?.value
      ? /^(-\w|--\w[\w.-]*)$/
      : /^(-\w|-NUM|--\w[\w.-]*(=\S+)?)$/;
    if (!spelling.test(name))
      throw invalid(`${quoted(name)} is not a flag.`, 'Write spellings as "-n --lines".');
    if (names.indexOf(name) !== index) throw invalid(`${name} is listed twice.`);
  }
  const unknown = list.required?.find((name) => !names.includes(name));
  if (unknown) throw invalid(`${quoted(unknown)} is required, but is not listed beside that.`);
}

function referencesIn({ options = {}, operands }: PresetArguments): string[] {
  const choices = [...Object.values(options), operands?.first ?? [], operands?.each ?? []].flatMap(choicesOf);
  const unknown = choices.find((choice) => choice.startsWith('<') && !kinds.has(choice));
  if (unknown) throw invalid(`${quoted(unknown)} is not a kind of value.`, 'Use <number>, <name> or <text>.');
  return choices.filter((choice) => choice.startsWith('$')).map((choice) => choice.slice(1));
}
