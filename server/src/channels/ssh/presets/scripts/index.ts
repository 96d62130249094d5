/** Kinds of value that are a small program. Each accepts only what it can read and knows to be safe. */
import { awkOnlyPrints } from './awk';
import { jqOnlyFilters } from './jq';
import { sedOnlyPrints } from './sed';

/** In some locales a byte above ASCII swallows the backslash after it, and so moves the end of a string. */
const plainScript = /^[ -~\t\n]{1,4096}$/;

const script = (isSafe: (text: string) => boolean, example: string, words: string) => ({
  accepts: (text: string) => plainScript.test(text) && isSafe(text),
  example,
  words: `${words}, in up to 4,096 ASCII characters`,
});

export const scriptKinds = Object.entries({
  '<awk>': script(
    awkOnlyPrints,
    '{print}',
    'an awk program with no system, getline, ENVIRON, ARGV, pipe, comment or function of its own, no > after print, and no / inside […]',
  ),
  '<sed>': script(
    sedOnlyPrints,
    'p',
    'a sed script that only prints (addresses with p, d, q or s///), with no delimiter inside […]',
  ),
  '<jq>': script(
    jqOnlyFilters,
    '.',
    'a jq filter of common built-ins, with no env, $ENV, import, def or comment',
  ),
});
