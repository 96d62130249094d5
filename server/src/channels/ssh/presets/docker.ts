import type { Preset } from '../../../protocol/preset';

const format = { '--format': '<text>' };

export const dockerRead: Preset = {
  name: 'docker-read',
  summary:
    "List Docker containers and images, and read a container's logs, load and settings (its environment too)",
  class: 'read',
  sudo: true,
  parameters: {
    container: { kind: 'name', words: 'for the container $', default: '*', syntax: 'container' },
    'max-since': { kind: 'age', words: 'with logs going back $', default: '*' },
  },
  commands: [
    {
      program: 'docker',
      style: 'go',
      verbs: [
        {
          names: ['ps', 'container ls', 'images', 'image ls'],
          flags: ['-a --all', '-q --quiet', '-s --size', '--no-trunc'],
          options: { ...format, '-f --filter': '<text>', '-n --last': '<number>' },
        },
        {
          names: ['logs', 'container logs'],
          flags: ['-f --follow', '-t --timestamps'],
          options: { '--since': '$max-since', '--until': '<text>', '-n --tail': ['<number>', 'all'] },
          required: ['--since'],
          operands: { each: '$container', min: 1, max: 1 },
        },
        {
          names: ['container inspect'],
          options: { '-f --format': '<text>' },
          operands: { each: '$container', min: 1 },
        },
        // With no type, docker goes on to images, networks, volumes, services, secrets and configs of that name.
        {
          names: ['inspect'],
          options: { '-f --format': '<text>', '--type': 'container' },
          required: ['--type'],
          operands: { each: '$container', min: 1 },
        },
        {
          names: ['stats', 'container stats'],
          flags: ['-a --all', '--no-stream', '--no-trunc'],
          options: format,
          operands: { each: '$container' },
        },
        // A second operand of `top` would go to ps as its options.
        { names: ['top', 'port'], operands: { each: '$container', min: 1, max: 1 } },
        { names: ['version', 'info', 'system df'], options: format },
      ],
    },
  ],
};
