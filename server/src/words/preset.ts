import type { Preset } from '../protocol/preset';

const placeholders = { name: 'NAME', folder: '/FOLDER', age: 'DURATION', url: 'URL' };

/** How a rule names the preset, such as `@file-read folder=/FOLDER [sudo=yes]`. */
export function usageOf(preset: Preset): string {
  const parameters = Object.entries(preset.parameters ?? {}).map(([name, parameter]) => {
    const text = `${name}=${placeholders[parameter.kind]}${parameter.list ? ',…' : ''}`;
    return parameter.optional || parameter.default !== undefined ? `[${text}]` : text;
  });
  return [`@${preset.name}`, ...parameters, ...(preset.sudo ? ['[sudo=yes]'] : [])].join(' ');
}

/** What a usage leaves unsaid. */
export const settingsHelp = 'A NAME or URL may be several, as in a,b, and may end in * or be just *.';
