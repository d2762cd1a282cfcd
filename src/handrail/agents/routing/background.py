"""Requests that most routers should refuse: a yardstick, even for a router with no `unknown` examples.

They vary in form, and each is on a narrow topic. A router leaves out those that resemble its own examples.
"""

BACKGROUND = """\
hello
hi, how are you doing?
thanks a lot
ok
never mind
can you help me?
I have a question
do the thing
what do you think about that
this is a test
asdf jkl qwerty
xkcd zzzz fhqwg vbnm
blorp snarf wibble
lorem ipsum dolor sit amet
1234 5678 90
?!? ...
aaaaaaa
purple table runs seven sideways
who painted the ceiling of the Sistine Chapel
what is the tallest mountain in Peru?
why do cats purr
how far away is Jupiter
when did the Roman empire fall?
tell me about octopuses
who won the rugby last night
is the prime minister going to resign?
write a poem about the sea
tell me something funny
I need a name for my hamster
how do I get a wine stain out of a carpet
my tomato plants have yellow leaves
the kitchen tap keeps dripping
can you recommend a good horror film
I want to buy a second-hand canoe
where can I find a barber near here
will there be fog on the coast tomorrow?
what goes well with roast parsnips
my knee hurts when I climb stairs
I had a strange dream last night
my neighbour's dog barks all day
please dim the lamp in the hall
put on some bagpipe music
show me pictures of volcanoes
give me the rules of backgammon
how many legs does a lobster have
what does a blacksmith do?
is the price of copper going up
I'd like to adopt a donkey
which ferry goes to the island
my bicycle chain came off again
should I grow a beard?
are ghosts real
what's your favourite colour
I can't find my umbrella
help me choose a wedding hat
make me a sandwich
could you draw a dragon for me
how long do elephants live
look up the latest gossip about the royal family
is it legal to keep bees in a city?
""".splitlines()
