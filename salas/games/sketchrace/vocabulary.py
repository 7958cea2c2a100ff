"""Things that can be drawn, by language."""

_ENGLISH = """
    alligator, ant, bat, bear, beaver, bee, butterfly, camel, cat, caterpillar, chicken, cow, crab, deer,
    dinosaur, dog, dolphin, donkey, dragon, duck, eagle, elephant, flamingo, fox, frog, giraffe, goat,
    gorilla, hedgehog, hippo, horse, jellyfish, kangaroo, koala, ladybug, lion, lobster, monkey, mosquito,
    mouse, octopus, ostrich, owl, panda, parrot, peacock, penguin, pig, rabbit, rhino, scorpion, seahorse,
    shark, sheep, snail, snake, spider, squirrel, starfish, swan, tiger, turtle, unicorn, whale, wolf, zebra,

    apple, avocado, bacon, banana, bread, broccoli, burger, cake, candy, carrot, cheese, cherry, chocolate,
    coconut, cookie, corn, croissant, cupcake, donut, egg, grapes, hot dog, ice cream, lemon, lollipop,
    mushroom, onion, pancake, peanut, pear, pineapple, pizza, popcorn, potato, pretzel, pumpkin, sandwich,
    sausage, soup, spaghetti, strawberry, sushi, taco, tomato, watermelon,

    backpack, basket, bathtub, bed, bell, book, bottle, broom, bucket, calendar, camera, candle, chair,
    clock, computer, curtain, door, envelope, fan, flashlight, fork, fridge, kettle, keyboard, knife,
    ladder, lamp, light bulb, mailbox, mirror, padlock, pencil, pillow, scissors, shower, sofa, spoon,
    stairs, suitcase, table, teapot, telephone, television, toaster, toilet, toothbrush, umbrella, vase,
    wallet, window,

    belt, boot, bow tie, crown, dress, glasses, glove, helmet, jacket, necklace, sandal, scarf, shirt,
    skirt, sock, beard, brain, elbow, eyebrow, finger, footprint, heart, moustache, nose, skull, tongue,
    tooth,

    airplane, ambulance, anchor, bicycle, canoe, helicopter, motorcycle, parachute, rocket, sailboat,
    scooter, skateboard, sled, submarine, taxi, tractor, traffic light, train, truck, wheelbarrow, barn,
    bridge, castle, chimney, church, factory, fence, fountain, hospital, igloo, lighthouse, pyramid,
    skyscraper, stadium, tent, tunnel, windmill,

    acorn, beach, cactus, campfire, cave, cloud, comet, desert, feather, forest, iceberg, island, leaf,
    lightning, moon, mountain, nest, palm tree, planet, rainbow, river, seashell, snowflake, snowman,
    sunflower, sunset, tornado, tulip, volcano, waterfall,

    arrow, axe, balloon, battery, binoculars, cannon, compass, diamond, dice, drum, flag, flute, guitar,
    hammer, hammock, harp, headphones, hourglass, kite, magnet, medal, microphone, microscope, paintbrush,
    piano, puzzle, robot, screwdriver, shield, shovel, sword, telescope, thermometer, trampoline, treasure,
    trophy, trumpet, violin, whistle, alien, angel, astronaut, chef, clown, cowboy, firefighter, ghost,
    mermaid, mummy, ninja, pirate, scarecrow, skeleton, vampire, witch, wizard
"""

_SPANISH = """
    abeja, águila, araña, ardilla, avestruz, ballena, búho, burro, caballo, cabra, camello, cangrejo,
    canguro, caracol, castor, cebra, cerdo, ciervo, cisne, cocodrilo, conejo, delfín, dinosaurio, dragón,
    elefante, erizo, escorpión, flamenco, foca, gallina, gato, gorila, gusano, hipopótamo, hormiga, jirafa,
    koala, langosta, león, lobo, loro, mariposa, medusa, mono, mosquito, murciélago, oruga, oveja, panda,
    pato, pavo real, perro, pingüino, pulpo, rana, ratón, rinoceronte, serpiente, tiburón, tigre, tortuga,
    tucán, unicornio, vaca, zorro,

    aguacate, arepa, brócoli, café, calabaza, caramelo, cebolla, cereza, champiñón, chocolate, churro, coco,
    empanada, ensalada, espagueti, fresa, galleta, hamburguesa, helado, huevo, jamón, leche, limón, maíz,
    mango, manzana, naranja, palomitas, pastel, pera, piña, pizza, plátano, queso, rosquilla, salchicha,
    sandía, sopa, taco, tomate, uvas, zanahoria,

    almohada, bañera, botella, calendario, cama, cámara, campana, candado, cepillo, cesta, cortina, cuchara,
    cuchillo, ducha, enchufe, escalera, escoba, espejo, florero, lámpara, lápiz, lavadora, libro, linterna,
    llave, maleta, mesa, mochila, nevera, paraguas, peine, plancha, puerta, regalo, reloj, sartén, silla,
    sofá, taza, teclado, teléfono, televisor, tenedor, tetera, tijeras, tostadora, vela, ventana, ventilador,

    abanico, anillo, bota, bufanda, calcetín, camisa, casco, cinturón, collar, corbata, corona, falda,
    gafas, guante, sombrero, vestido, zapato, barba, bigote, calavera, cerebro, corazón, diente, huella,
    lengua, nariz, oreja,

    ambulancia, ancla, autobús, avión, bicicleta, camión, canoa, carretilla, cohete, helicóptero,
    motocicleta, paracaídas, patín, semáforo, submarino, taxi, tractor, tren, trineo, velero, castillo,
    chimenea, estadio, fábrica, faro, fuente, granja, hospital, iglesia, iglú, molino, pirámide, pozo,
    puente, rascacielos, túnel,

    árbol, arcoíris, bellota, bosque, cactus, cascada, concha, cueva, desierto, estrella, girasol, hoguera,
    hoja, isla, lluvia, luna, montaña, muñeco de nieve, nido, nube, palmera, planeta, playa, pluma, rayo,
    tornado, trébol, tulipán, volcán,

    acordeón, arpa, bandera, brújula, cañón, columpio, cometa, dado, destornillador, diamante, escudo,
    espada, flauta, flecha, globo, guitarra, hacha, hamaca, imán, lupa, maracas, martillo, medalla,
    micrófono, microscopio, pelota, piano, pincel, piñata, robot, rompecabezas, serrucho, silbato, tambor,
    telescopio, termómetro, tesoro, tobogán, trofeo, trompeta, violín, ángel, astronauta, bombero, bruja,
    cocinero, espantapájaros, esqueleto, extraterrestre, fantasma, mago, momia, payaso, pirata, sirena,
    vampiro, vaquero
"""

WORDS = {
    language: tuple(word.strip() for word in text.split(","))
    for language, text in {"en": _ENGLISH, "es": _SPANISH}.items()
}
