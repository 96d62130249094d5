import { isDocument, isMap } from 'yaml';
import { invalid } from '../../protocol/errors';
import { Preset } from '../../protocol/preset';
import type { Channels } from '../channel';
import { lineOf, parseYaml, quoteIt } from './yaml';

/** Reads one preset from YAML or JSON, and checks it. */
export function readPreset(text: string, channels: Channels): Preset {
  const parsed = parseYaml(text);
  if (!isDocument(parsed)) throw invalid(`Line ${lineOf(text, parsed.span)}: ${parsed.message}`, parsed.hint);
  if (!isMap(parsed.contents)) {
    throw invalid('A preset is lines of key: value.', 'Give name, summary, and routes or commands.');
  }
  let preset: unknown;
  try {
    preset = parsed.toJS();
  } catch (cause) {
    // An alias that names no anchor, or that multiplies without end.
    throw cause instanceof ReferenceError
      ? invalid(`This is not valid YAML: ${cause.message}.`, quoteIt)
      : cause;
  }
  checkPreset(preset, channels);
  return preset;
}

/** Throws unless the preset is well formed and means what it seems to. */
export function checkPreset(value: unknown, channels: Channels): asserts value is Preset {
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
  const [reader, second] = channels.flatMap(({ presets }) => (presets?.owns(preset) ? presets : []));
  if (!reader || second)
    throw invalid('A preset has either commands or routes.', 'Make one preset for each kind of target.');
  const parameters = new Map(Object.entries(preset.parameters ?? {}));
  if (parameters.has('sudo')) throw invalid('No parameter may be named sudo.', 'Set "sudo: true".');
  const used = reader.check(preset);
  const undeclared = used.find((name) => !parameters.has(name));
  if (undeclared !== undefined)
    throw invalid(`$${undeclared} is not a parameter.`, 'Declare it in parameters.');
  const unused = [...parameters.keys()].find((name) => !used.includes(name));
  if (unused) throw invalid(`${unused} would bound nothing.`, `Use $${unused}, or remove the parameter.`);
  // A rule must be able to name it, at its widest and with its defaults.
  const withoutDefault = [...parameters].filter(([, parameter]) => parameter.default === undefined);
  for (const open of [[...parameters], withoutDefault])
    reader.parse(preset, open.map(([name]) => `${name}=*`).join(' '));
}
