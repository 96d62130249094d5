import assert from 'node:assert/strict';
import { chmodSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { privateFolder, storeHome } from '../../../server/src/machine/paths';
import { isOlder, version } from '../../../server/src/protocol/version';
import { repo } from '../../support/programs';
import { scratch } from '../../support/scratch';

describe('paths', () => {
  it('makes a store path absolute, and reads a leading ~ as the home folder', () => {
    assert.equal(storeHome('store'), resolve('store'));
    assert.equal(storeHome('~/store'), join(homedir(), 'store'));
    assert.equal(storeHome(''), join(homedir(), '.curfew'));
  });

  it('makes a private folder, and refuses a link or one that others can enter', () => {
    const folder = privateFolder(join(scratch(), 'sockets'));
    assert.equal(statSync(folder).mode & 0o777, 0o700);
    const link = join(scratch(), 'link');
    symlinkSync(folder, link);
    assert.throws(() => privateFolder(link), /not private/);
    chmodSync(folder, 0o770);
    assert.throws(() => privateFolder(folder), /not private/);
  });
});

describe('the version', () => {
  it("is the package's", () => {
    assert.equal(version, JSON.parse(readFileSync(join(repo, 'package.json'), 'utf8')).version);
  });

  it('is compared by number', () => {
    assert(isOlder('1.9.0', '1.10.0'));
    assert(!isOlder('2.0.0', '1.10.0'));
    assert(!isOlder('1.0.0', '1.0.0'));
  });
});
