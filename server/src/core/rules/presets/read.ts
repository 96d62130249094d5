import { isDocument, isMap } from 'yaml';
import { invalid } from '../../../protocol/errors';
import type { Preset } from '../../../protocol/preset';
import { lineOf, parseYaml, quoteIt } from '../yaml';
import { checkPreset } from './check';

/** Reads one preset from YAML or JSON, and checks it. */
export function readPreset(text: string): Preset {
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
  checkPreset(preset);
  return preset;
}
