#include "rules/words.h"

#include "base/mem.h"

/* clang-format off */
static const char *const first_names[] = {
    "Ada", "Adrian", "Aiko", "Alan", "Alba", "Amara", "Amir", "Anders", "Anika", "Arjun", "Astrid",
    "Beatriz", "Bence", "Bianca", "Boris", "Bruno", "Camille", "Carlos", "Celia", "Chen", "Chidi",
    "Clara", "Dalia", "Daniel", "Dario", "Deepa", "Dmitri", "Edith", "Elena", "Elias", "Emeka",
    "Emil", "Esther", "Farah", "Felix", "Fiona", "Freya", "Gabriel", "Gita", "Greta", "Hana",
    "Hassan", "Hector", "Helga", "Hugo", "Ida", "Imani", "Ines", "Irene", "Isaac", "Ivan", "Jamal",
    "Jana", "Jonas", "Julia", "Kamal", "Karin", "Kenji", "Kofi", "Lars", "Laura", "Leila", "Leon",
    "Lucia", "Magnus", "Malik", "Marta", "Mateo", "Mei", "Milan", "Mira", "Nadia", "Naomi", "Nikos",
    "Nora", "Olga", "Omar", "Oscar", "Paloma", "Pavel", "Petra", "Priya", "Rafael", "Ravi", "Rosa",
    "Ruben", "Sana", "Selma", "Simon", "Sofia", "Tariq", "Tessa", "Theo", "Uma", "Vera", "Victor",
    "Wanda", "Yara", "Yusuf", "Zora",
};

static const char *const last_names[] = {
    "Abbott", "Acosta", "Adeyemi", "Ahmed", "Alvarez", "Andersen", "Baker", "Banerjee", "Barros",
    "Becker", "Bennett", "Berg", "Bianchi", "Blanco", "Brandt", "Campbell", "Carvalho", "Castro",
    "Chandra", "Cohen", "Conti", "Costa", "Dalton", "Demir", "Diallo", "Dubois", "Duarte", "Dvorak",
    "Eriksen", "Esposito", "Farrell", "Fischer", "Fontaine", "Fraser", "Fujita", "Garcia", "Gordon",
    "Gupta", "Haddad", "Hansen", "Harper", "Hayashi", "Horvat", "Ibrahim", "Ivanov", "Iyer",
    "Jansen", "Jensen", "Kaplan", "Keller", "Khan", "Kimura", "Kovacs", "Kowalski", "Lambert",
    "Larsen", "Lehmann", "Lindgren", "Lopez", "Marino", "Mendes", "Mensah", "Meyer", "Molina",
    "Moreau", "Murphy", "Nakamura", "Navarro", "Nguyen", "Novak", "Okafor", "Olsen", "Ortega",
    "Palmer", "Park", "Pereira", "Petrov", "Quinn", "Rahman", "Ramos", "Reyes", "Richter", "Romano",
    "Santos", "Sato", "Schmidt", "Sharma", "Silva", "Sorensen", "Tanaka", "Torres", "Turner",
    "Varga", "Vogel", "Walsh", "Weber", "Wong", "Yilmaz", "Young", "Zhang",
};

static const char *const streets[] = {
    "Acorn", "Alder", "Anchor", "Aspen", "Beacon", "Birch", "Bramble", "Bridge", "Canal", "Cedar",
    "Chapel", "Cherry", "Clover", "Copper", "Dove", "Elm", "Falcon", "Fern", "Ferry", "Forge",
    "Garden", "Granite", "Harbor", "Hazel", "Heather", "Heron", "Ivy", "Juniper", "Lantern",
    "Laurel", "Linden", "Maple", "Market", "Meadow", "Mill", "Oak", "Orchard", "Pebble", "Pine",
    "Quarry", "River", "Rowan", "Spring", "Station", "Summit", "Thistle", "Valley", "Willow",
};

static const char *const street_kinds[] = {
    "Street", "Road", "Avenue", "Lane", "Drive", "Court", "Place", "Way",
};

static const char *const prose[] = {
    "a", "an", "at", "by", "in", "of", "on", "to", "we", "and", "day", "map", "new", "old", "red",
    "sky", "tea", "the", "way", "blue", "boat", "calm", "door", "each", "from", "hill", "lamp",
    "near", "open", "over", "path", "rain", "slow", "some", "warm", "wind", "with", "after",
    "apple", "bread", "chair", "clear", "cloud", "early", "field", "green", "house", "light",
    "north", "paper", "plain", "quiet", "river", "small", "stone", "table", "under", "water",
    "basket", "before", "bright", "candle", "garden", "gentle", "letter", "market", "meadow",
    "narrow", "orange", "pencil", "silver", "simple", "summer", "window", "winter", "yellow",
    "between", "evening", "harvest", "journey", "kitchen", "morning", "picture", "village",
};
/* clang-format on */

static const struct {
    const char *const *words;
    uint32_t count;
} lists[] = {
    [WORDS_FIRST_NAMES] = {first_names, LENGTH(first_names)},
    [WORDS_LAST_NAMES] = {last_names, LENGTH(last_names)},
    [WORDS_STREETS] = {streets, LENGTH(streets)},
    [WORDS_STREET_KINDS] = {street_kinds, LENGTH(street_kinds)},
    [WORDS_PROSE] = {prose, LENGTH(prose)},
};

uint32_t words_count(WordList list)
{
    return lists[list].count;
}

const char *words_at(WordList list, uint32_t index)
{
    return lists[list].words[index];
}
