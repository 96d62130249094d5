const shortest = 10;

/** For a passphrase that is being chosen. A short one is still accepted. */
export function passphraseWarning(passphrase: string): string | undefined {
  if (passphrase.length >= shortest) return undefined;
  return `This passphrase has under ${shortest} characters. An agent that can read the store could guess it, and approve its own requests. Four random words are safer.`;
}
